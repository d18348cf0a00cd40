"""What matches?"""
