package hadoop

import (
	"fmt"
	"os"
	"os/exec"
	"strings"

	"dossier/tests/daemon"
)

// Spark is a Spark Connect server with one core, which reads the cluster's HDFS.
type Spark struct {
	*daemon.Daemon
	// Address is the value of --spark, and API the root of its monitoring API.
	Address, API string
}

// StartSpark starts the Spark that the Python has as its pyspark package.
func (c *Cluster) StartSpark(python string) (*Spark, error) {
	home, err := exec.Command(python, "-c", "import pyspark; print(pyspark.__path__[0])").Output()
	if err != nil {
		return nil, fmt.Errorf("find pyspark with %s: %w", python, err)
	}
	port, monitor := c.freePort(), c.freePort()
	arguments := []string{"--master", "local[1]", "--driver-memory", "2g", "--class", "org.apache.spark.sql.connect.service.SparkConnectServer"}
	for key, value := range (settings{
		"spark.connect.grpc.binding.address": c.Host, "spark.connect.grpc.binding.port": port, "spark.driver.host": c.Host, "spark.ui.port": monitor,
		"spark.local.dir": c.Path("spark"), "spark.sql.warehouse.dir": c.Path("warehouse"), "spark.sql.shuffle.partitions": 2,
		"spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
		// Dossier must not depend on these.
		"spark.sql.session.timeZone": "Asia/Kathmandu", "spark.sql.files.maxRecordsPerFile": 5,
	}) {
		arguments = append(arguments, "--conf", fmt.Sprintf("%s=%v", key, value))
	}
	server := c.daemon("spark", "Spark Connect server started", func() *exec.Cmd {
		root := strings.TrimSpace(string(home))
		command := exec.Command(root+"/bin/spark-submit", append(arguments, "spark-internal")...)
		command.Dir, command.Env = c.folder, append(os.Environ(), "SPARK_HOME="+root, "SPARK_LOCAL_IP="+c.Host, "HADOOP_CONF_DIR="+c.Path("conf"))
		return command
	})
	return &Spark{server, fmt.Sprintf("sc://%s:%d", c.Host, port), fmt.Sprintf("http://%s:%d/api/v1", c.Host, monitor)}, daemon.Start(server)
}
