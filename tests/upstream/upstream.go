// Package upstream runs the real databases, brokers and stores that tests and benchmarks use, on loopback.
package upstream

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"dossier/tests/daemon"
)

// Postgres is a server whose superuser, postgres, has the password Password.
type Postgres struct {
	*daemon.Daemon
	Port   int
	folder string
}

// Password is a marked text, which tests look for where it must not be.
const Password = "s3cret-planted"

// URL is a superuser's.
func (p *Postgres) URL(database string) string {
	return fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%d/%s?sslmode=disable", Password, p.Port, database)
}

// Crash ends it without a checkpoint, so that it recovers from its log.
func (p *Postgres) Crash() { p.End(syscall.SIGQUIT) }

// Close ends it, and removes its data.
func (p *Postgres) Close() {
	p.Crash()
	_ = os.RemoveAll(p.folder)
}

// StartPostgres uses Debian's programs, as the user nobody where root would be refused.
func StartPostgres() (*Postgres, error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if found == nil {
		return nil, fmt.Errorf("install postgresql")
	}
	folder, err := os.MkdirTemp("", "postgres-")
	if err != nil {
		return nil, err
	}
	var as *syscall.Credential
	if nobody, _ := user.Lookup("nobody"); os.Getuid() == 0 && nobody != nil {
		id, _ := strconv.Atoi(nobody.Uid)
		as, err = &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}, os.Chown(folder, id, id)
	}
	command := func(name string, arguments ...string) *exec.Cmd {
		c := exec.Command(filepath.Join(filepath.Dir(found[len(found)-1]), name), append(arguments, "-D", folder+"/data")...)
		c.Dir, c.SysProcAttr = folder, &syscall.SysProcAttr{Credential: as}
		return c
	}
	if err == nil {
		err = os.WriteFile(folder+"/password", []byte(Password), 0o644)
	}
	if err == nil {
		err = daemon.Run(command("initdb", "-U", "postgres", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8", "--locale", "C", "--no-sync"))
	}
	if err != nil {
		return nil, err
	}
	p := &Postgres{Port: daemon.FreePort(), folder: folder}
	p.Daemon = daemon.New(folder, "postgres", "ready to accept connections", func() *exec.Cmd {
		// Dossier must not depend on the last three.
		return command(
			"postgres",
			"-p",
			strconv.Itoa(p.Port),
			"-h",
			"127.0.0.1",
			"-k",
			"",
			"--wal_level=logical",
			"--fsync=off",
			"--max_prepared_transactions=2",
			"--timezone=Asia/Kathmandu",
			"--datestyle=German",
			"--extra_float_digits=-3",
		)
	})
	return p, daemon.Start(p.Daemon)
}

// MongoDB is a replica set of one.
type MongoDB struct {
	*daemon.Daemon
	URL    string
	Client *mongo.Client
}

// StartMongoDB needs mongod on the path.
func StartMongoDB(ctx context.Context, folder string) (m *MongoDB, err error) {
	address := fmt.Sprint("127.0.0.1:", daemon.FreePort())
	m = &MongoDB{URL: "mongodb://" + address + "/?directConnection=true"}
	m.Daemon = daemon.New(folder, "mongod", "Waiting for connections", func() *exec.Cmd {
		return exec.Command("mongod", "--dbpath", folder, "--bind_ip", "127.0.0.1", "--port", address[len("127.0.0.1:"):], "--nounixsocket",
			"--replSet", "one", "--wiredTigerCacheSizeGB", "0.25", "--oplogSize", "16", "--syncdelay", "1")
	})
	if err := daemon.Start(m.Daemon); err != nil {
		return nil, err
	}
	if m.Client, err = mongo.Connect(options.Client().ApplyURI(m.URL)); err != nil {
		return nil, err
	}
	members := bson.M{"_id": "one", "members": bson.A{bson.M{"_id": 0, "host": address}}}
	return m, m.Client.Database("admin").RunCommand(ctx, bson.D{{Key: "replSetInitiate", Value: members}}).Err()
}
