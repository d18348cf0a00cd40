"""The FTP client."""
