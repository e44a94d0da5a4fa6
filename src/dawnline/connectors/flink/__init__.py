"""Apache Flink: compiles a stream, builds its jar, and talks to the cluster."""
