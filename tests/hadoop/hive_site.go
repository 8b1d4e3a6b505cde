package hadoop

import (
	"errors"

	"dossier/packaging/jars"
)

const driverPOM = `<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion><groupId>dossier</groupId><artifactId>spark-drivers</artifactId><version>0</version>
  <dependencies><dependency><groupId>org.postgresql</groupId><artifactId>postgresql</artifactId><version>42.7.13</version></dependency></dependencies>
</project>`

// HiveZone is that of the JVM of OpenHiveSite's Spark. Its sessions have yet another.
const HiveZone = "Europe/Berlin"

// OpenHiveSite starts HDFS, a metastore, and a Spark that reads both and has PostgreSQL's JDBC driver. There is no HBase.
func OpenHiveSite(python string) (_ *Cluster, _ *Spark, err error) {
	c, err := OpenBare(false)
	if err != nil {
		return nil, nil, err
	}
	spark, err := c.startHiveSite(python)
	if err != nil {
		return nil, nil, errors.Join(err, c.Close())
	}
	return c, spark, nil
}

func (c *Cluster) startHiveSite(python string) (*Spark, error) {
	drivers, err := jars.FetchOf([]byte(driverPOM))
	if err != nil {
		return nil, err
	}
	if c.jars, err = jars.Fetch(); err != nil {
		return nil, err
	}
	if err := c.startHDFS(); err != nil {
		return nil, err
	}
	if _, err := c.StartMetastore(python, MetastoreOptions{}); err != nil {
		return nil, err
	}
	return c.startSpark(python, settings{
		"spark.master": "local[2]", "spark.driver.memory": "1500m", "spark.sql.shuffle.partitions": 2,
		"spark.sql.catalogImplementation": "hive", "spark.driver.extraClassPath": drivers + "/*",
		"spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Duser.timezone=" + HiveZone,
		// Dossier must not depend on these.
		"spark.sql.session.timeZone": "Asia/Kathmandu", "spark.sql.ansi.enabled": false, "spark.sql.files.ignoreCorruptFiles": true,
		"spark.sql.parquet.outputTimestampType": "TIMESTAMP_MILLIS",
	})
}
