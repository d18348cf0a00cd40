"""What bytes are at this URL?"""
