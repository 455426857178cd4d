# The image's config. Mount your own over /etc/tocsin/tocsin.yaml, and keep these keys in it.
listen: 0.0.0.0:7717
auth:
  adminToken: ${TOCSIN_TOKEN}
