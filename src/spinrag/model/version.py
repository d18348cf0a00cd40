"""The version of this release, which the package and the User-Agent both give."""

VERSION = "0.2.0"
