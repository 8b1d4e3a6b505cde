// Package jars names, in pom.xml, the ZooKeeper, HDFS and HBase that the offline bundle ships and the tests run.
//
// Maven fetches them into the user's cache, in a folder named after the hash of pom.xml.
// That folder appears by a rename, so one that exists is complete.
package jars

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed pom.xml
var pom []byte

// Fetch returns the folder of jars, which Maven fills once for each version of pom.xml.
func Fetch() (string, error) { return FetchOf(pom) }

// FetchOf is Fetch for another pom.xml.
func FetchOf(pom []byte) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	jars := filepath.Join(cache, "dossier", fmt.Sprintf("jars-%.6x", sha256.Sum256(pom)))
	if _, err := os.Stat(jars); err == nil {
		return jars, nil
	}
	if err := os.MkdirAll(filepath.Dir(jars), 0o700); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(filepath.Dir(jars), "fetching-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	if err := os.WriteFile(filepath.Join(partial, "pom.xml"), pom, 0o600); err != nil {
		return "", err
	}
	maven := exec.Command("mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory="+partial+"/jars")
	maven.Dir = partial
	if output, err := maven.CombinedOutput(); err != nil {
		return "", fmt.Errorf("fetch jars, which takes Maven and Java 17: %w\n%s", err, output)
	}
	return jars, os.Rename(partial+"/jars", jars)
}
