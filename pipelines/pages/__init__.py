"""From a file to the pixels and the words of its pages."""
