name: shop
configuration:
  landing: landing
libraries:
  - glob:
      include: transformations/**
