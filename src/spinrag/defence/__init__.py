"""The site owner's side: putting up signs, and seeing which are all that protects something."""
