"""From a file to the pixels of its pages."""
