"""From a manifest to code that can be called: translations, compilers and shared libraries."""
