"""The scripts behind the manual's figures. As a package it comes before any `benchmarks` of a library."""
