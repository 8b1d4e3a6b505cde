package hadoop

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strings"

	"dossier/tests/daemon"
)

// Spark is a Spark Connect server, which reads the cluster's HDFS.
type Spark struct {
	*daemon.Daemon
	// Address is the value of --spark, and API the root of its monitoring API.
	Address, API string
}

// StartSpark starts the Spark that the Python has as its pyspark package, on one core and for tiny tables.
func (c *Cluster) StartSpark(python string) (*Spark, error) {
	return c.startSpark(python, settings{
		"spark.master": "local[1]", "spark.driver.memory": "2g", "spark.sql.shuffle.partitions": 2,
		"spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
		// Dossier must not depend on these.
		"spark.sql.session.timeZone": "Asia/Kathmandu", "spark.sql.files.maxRecordsPerFile": 5,
	})
}

// StartLargeSpark is StartSpark on all cores, with 6 GiB and Spark's own defaults.
func (c *Cluster) StartLargeSpark(python string) (*Spark, error) {
	return c.startSpark(python, settings{"spark.master": "local[*]", "spark.driver.memory": "6g"})
}

func sparkHome(python string) (string, error) {
	home, err := exec.Command(python, "-c", "import importlib.util as u; print(u.find_spec('pyspark').submodule_search_locations[0])").Output()
	if err != nil {
		return "", fmt.Errorf("find pyspark with %s: %w", python, err)
	}
	return strings.TrimSpace(string(home)), nil
}

func (c *Cluster) startSpark(python string, all settings) (*Spark, error) {
	root, err := sparkHome(python)
	if err != nil {
		return nil, err
	}
	port, monitor := c.freePort(), c.freePort()
	arguments := []string{"--class", "org.apache.spark.sql.connect.service.SparkConnectServer"}
	maps.Copy(all, settings{
		"spark.connect.grpc.binding.address": c.Host, "spark.connect.grpc.binding.port": port, "spark.driver.host": c.Host, "spark.ui.port": monitor,
		"spark.local.dir": c.Path("spark"), "spark.sql.warehouse.dir": c.Path("warehouse"),
	})
	for key, value := range all {
		arguments = append(arguments, "--conf", fmt.Sprintf("%s=%v", key, value))
	}
	server := c.daemon("spark", "Spark Connect server started", func() *exec.Cmd {
		command := exec.Command(root+"/bin/spark-submit", append(arguments, "spark-internal")...)
		command.Dir, command.Env = c.folder, append(os.Environ(), "SPARK_HOME="+root, "SPARK_LOCAL_IP="+c.Host, "HADOOP_CONF_DIR="+c.Path("conf"))
		return command
	})
	return &Spark{server, fmt.Sprintf("sc://%s:%d", c.Host, port), fmt.Sprintf("http://%s:%d/api/v1", c.Host, monitor)}, daemon.Start(server)
}
