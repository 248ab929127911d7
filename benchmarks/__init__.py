"""Timings beside a baseline. Run them with `make bench`, or some with `make bench ONLY="svm tsne"`."""
