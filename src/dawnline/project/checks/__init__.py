"""The checks of `dawnline check`, which the server also runs on a publication."""
