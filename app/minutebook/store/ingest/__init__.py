"""The write path: deliveries and posts become minutes and marks."""
