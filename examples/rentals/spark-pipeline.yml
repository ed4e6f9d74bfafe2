name: rentals
configuration:
  landing: landing
libraries:
  - glob:
      include: transformations/**
