from tests.ftp_servers import any_ftp, pyftpdlib, real_ftp, scripted_ftp, vsftpd

__all__ = ["any_ftp", "pyftpdlib", "real_ftp", "scripted_ftp", "vsftpd"]
