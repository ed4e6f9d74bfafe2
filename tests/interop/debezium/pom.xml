<?xml version="1.0" encoding="UTF-8"?>
<!-- Debezium's embedded engine, for `make test-interop`. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lakefold</groupId>
  <artifactId>interop-debezium</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <properties>
    <debezium.version>3.6.1.Final</debezium.version>
  </properties>
  <dependencies>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-embedded</artifactId>
      <version>${debezium.version}</version>
    </dependency>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-postgres</artifactId>
      <version>${debezium.version}</version>
    </dependency>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-mysql</artifactId>
      <version>${debezium.version}</version>
    </dependency>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-mariadb</artifactId>
      <version>${debezium.version}</version>
    </dependency>
  </dependencies>
</project>
