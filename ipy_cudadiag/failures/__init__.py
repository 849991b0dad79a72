"""An exception or native output -> which file was asked for, under which search rule."""
