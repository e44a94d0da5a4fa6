"""HiveServer2: Hive and the Spark Thrift Server."""
