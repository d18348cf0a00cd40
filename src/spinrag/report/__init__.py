"""What happened, and what would change it?"""
