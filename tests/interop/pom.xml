<!-- The jars that give the pinned pyspark its Delta and Avro support. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lakefold</groupId>
  <artifactId>interop</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>io.delta</groupId>
      <artifactId>delta-spark_4.1_2.13</artifactId>
      <version>4.4.1</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-avro_2.13</artifactId>
      <version>4.1.1</version>
    </dependency>
  </dependencies>
</project>
