package upstream

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"dossier/packaging/jars"
	"dossier/tests/daemon"
)

var (
	//go:embed search.xml
	searchPom []byte
	//go:embed Search.java
	searchMain []byte
)

// StartOpenSearch gives its URL. It needs JDK 17 and Maven.
func StartOpenSearch(folder string) (*daemon.Daemon, string, error) {
	found, err := jars.FetchOf(searchPom)
	main, port := filepath.Join(folder, "Search.java"), fmt.Sprint(daemon.FreePort())
	if err := errors.Join(err, os.WriteFile(main, searchMain, 0o600)); err != nil {
		return nil, "", err
	}
	server := daemon.New(folder, "opensearch", "OpenSearch is ready", func() *exec.Cmd {
		return exec.Command("java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", found+"/*", main, folder, port)
	})
	return server, "http://127.0.0.1:" + port, daemon.Start(server)
}

// StartS3 gives SeaweedFS's address. It takes the access key dossier with Password, and needs weed on the path.
func StartS3(folder string) (*daemon.Daemon, string, error) {
	identities := filepath.Join(folder, "s3.json")
	err := os.WriteFile(
		identities,
		[]byte(`{"identities": [{"name": "dossier", "actions": ["Admin"], "credentials": [{"accessKey": "dossier", "secretKey": "`+Password+`"}]}]}`),
		0o600,
	)
	if err != nil {
		return nil, "", err
	}
	port := daemon.FreePort()
	arguments := []string{
		"server",
		"-dir",
		folder,
		"-ip",
		"127.0.0.1",
		"-ip.bind",
		"127.0.0.1",
		"-master.volumeSizeLimitMB",
		"64",
		"-volume.max",
		"30",
		"-master.telemetry=false",
		"-s3",
		"-s3.config",
		identities,
		"-s3.port",
		fmt.Sprint(port),
		"-s3.port.iceberg",
		"0",
	}
	for _, name := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		arguments = append(arguments, "-"+name, fmt.Sprint(daemon.FreePort()))
	}
	server := daemon.New(folder, "weed", "Start Seaweed S3 API Server", func() *exec.Cmd { return exec.Command("weed", arguments...) })
	return server, fmt.Sprint("127.0.0.1:", port), daemon.Start(server)
}
