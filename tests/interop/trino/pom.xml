<!-- Trino's Parquet reader, for ReadParquet.java. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lakefold</groupId>
  <artifactId>trino</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>io.trino</groupId>
      <artifactId>trino-parquet</artifactId>
      <version>483</version>
    </dependency>
    <dependency>
      <groupId>io.trino</groupId>
      <artifactId>trino-spi</artifactId>
      <version>483</version>
    </dependency>
  </dependencies>
</project>
