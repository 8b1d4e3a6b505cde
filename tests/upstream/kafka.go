package upstream

import (
	_ "embed"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kgo"

	"dossier/packaging/jars"
	"dossier/tests/daemon"
)

//go:embed kafka.xml
var pom []byte

// Kafka is one broker. Secure wants TLS under CAFile, and the user dossier with Password, by PLAIN or SCRAM.
type Kafka struct {
	*daemon.Daemon
	Address, Secure, CAFile string
	Client                  *kgo.Client

	folder, jars string
}

// Properties are a Java program's settings.
type Properties map[string]any

func (k *Kafka) write(name string, p Properties) string {
	text, path := "", filepath.Join(k.folder, name+".properties")
	for key, value := range p {
		text += fmt.Sprintf("%s=%v\n", key, value)
	}
	_ = os.WriteFile(path, []byte(text), 0o600) // the program says so if it is missing
	return path
}

func (k *Kafka) java(class string, arguments ...string) *exec.Cmd {
	return exec.Command("java", append([]string{"-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", k.jars + "/*", class}, arguments...)...)
}

// StartKafka needs Java 17 and Maven.
func StartKafka(folder string) (k *Kafka, err error) {
	address := func() string { return fmt.Sprint("127.0.0.1:", daemon.FreePort()) }
	k = &Kafka{Address: address(), Secure: address(), CAFile: filepath.Join(folder, "ca.pem"), folder: folder}
	if k.jars, err = jars.FetchOf(pom); err != nil {
		return nil, err
	}
	controller, keys := address(), filepath.Join(folder, "keys.p12")
	settings := k.write("kafka", Properties{
		"process.roles":                            "broker,controller",
		"node.id":                                  1,
		"controller.quorum.voters":                 "1@" + controller,
		"controller.listener.names":                "CONTROLLER",
		"listeners":                                "PLAINTEXT://" + k.Address + ",SASL_SSL://" + k.Secure + ",CONTROLLER://" + controller,
		"log.dirs":                                 filepath.Join(folder, "kafka"),
		"listener.security.protocol.map":           "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
		"offsets.topic.replication.factor":         1,
		"offsets.topic.num.partitions":             1,
		"group.initial.rebalance.delay.ms":         0,
		"num.partitions":                           3,
		"log.cleaner.backoff.ms":                   200,
		"transaction.state.log.replication.factor": 1,
		"transaction.state.log.min.isr":            1,
		"transaction.state.log.num.partitions":     1,
		"ssl.keystore.location":                    keys,
		"ssl.keystore.password":                    Password,
		"sasl.enabled.mechanisms":                  "PLAIN,SCRAM-SHA-512",
		"listener.name.sasl_ssl.plain.sasl.jaas.config": `org.apache.kafka.common.security.plain.PlainLoginModule required ` +
			`user_dossier="` + Password + `";`,
		"listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": "org.apache.kafka.common.security.scram.ScramLoginModule required;",
	})
	for _, command := range []*exec.Cmd{
		exec.Command("keytool", "-genkeypair", "-keyalg", "EC", "-dname", "CN=kafka", "-ext", "san=ip:127.0.0.1", "-keystore", keys, "-storepass", Password),
		exec.Command("keytool", "-exportcert", "-rfc", "-file", k.CAFile, "-keystore", keys, "-storepass", Password),
		k.java("kafka.tools.StorageTool", "format", "-t", "ZG9zc2llci10ZXN0LWthZg", "-c", settings, "--add-scram",
			"SCRAM-SHA-512=[name=dossier,password="+Password+"]"),
	} {
		if err := daemon.Run(command); err != nil {
			return nil, err
		}
	}
	k.Daemon = daemon.New(folder, "kafka", "Kafka Server started", func() *exec.Cmd { return k.java("kafka.Kafka", settings) })
	if k.Client, err = kgo.NewClient(kgo.SeedBrokers(k.Address), kgo.AllowAutoTopicCreation()); err != nil {
		return nil, err
	}
	return k, daemon.Start(k.Daemon)
}

// Debezium describes a Connect worker that sends a database's changes to topics that start with its name. It takes signals in NAME-signals.
func (k *Kafka) Debezium(p *Postgres, database string, more Properties) *daemon.Daemon {
	const json = "org.apache.kafka.connect.json.JsonConverter"
	worker := k.write(database+"-worker", Properties{
		"bootstrap.servers": k.Address, "key.converter": json, "value.converter": json, "listeners": fmt.Sprint("http://127.0.0.1:", daemon.FreePort()),
		"offset.storage.file.filename": filepath.Join(k.folder, database+".offsets"), "offset.flush.interval.ms": 3000, "plugin.discovery": "service_load",
	})
	settings := Properties{
		"name":                                database,
		"connector.class":                     "io.debezium.connector.postgresql.PostgresConnector",
		"topic.prefix":                        database,
		"slot.name":                           database,
		"plugin.name":                         "pgoutput",
		"database.hostname":                   "127.0.0.1",
		"database.port":                       p.Port,
		"database.user":                       "postgres",
		"database.password":                   Password,
		"database.dbname":                     database,
		"skipped.operations":                  "none",
		"poll.interval.ms":                    20,
		"retriable.restart.connector.wait.ms": 500,
		"read.only":                           true,
		"value.converter":                     json,
		"value.converter.replace.null.with.default": false,
		"signal.enabled.channels":                   "kafka",
		"signal.kafka.topic":                        database + "-signals",
		"signal.kafka.bootstrap.servers":            k.Address,
		"signal.poll.interval.ms":                   200,
		"signal.kafka.groupId":                      database,
		"signal.consumer.auto.offset.reset":         "earliest",
	}
	maps.Copy(settings, more)
	connector := k.write(database+"-connector", settings)
	return daemon.New(k.folder, database+"-connect", "Processing messages", func() *exec.Cmd {
		return k.java("org.apache.kafka.connect.cli.ConnectStandalone", worker, connector)
	})
}
