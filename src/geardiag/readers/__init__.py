"""From a user's file to named signals in known units."""
