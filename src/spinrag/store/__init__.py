"""What do we know? The store is the truth; everything else can be made again from it."""
