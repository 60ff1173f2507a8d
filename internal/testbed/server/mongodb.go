package server

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/intact-el/intact/internal/testbed/tool"
)

// StartMongoDB starts a replica set of one member, with no users, and returns its host:port.
// It is in no Set, because few tests need it and it starts quickly.
func StartMongoDB(ctx context.Context) (addr string, stop func(), err error) {
	port, err := new(Set).freePort()
	if err != nil {
		return "", nil, err
	}
	dir, err := os.MkdirTemp("", "intact-mongodb-")
	if err != nil {
		return "", nil, err
	}
	cmd := exec.Command(tool.MongoDB.Bin("mongod"), "--dbpath", dir, "--bind_ip", host, "--port", port, "--replSet", "test", "--nounixsocket",
		"--wiredTigerCacheSizeGB", "2", "--setParameter", "diagnosticDataCollectionEnabled=false")
	cmd.SysProcAttr = processAttributes(0)
	if err := cmd.Start(); err != nil {
		return "", nil, errors.Join(err, os.RemoveAll(dir))
	}
	stop = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = os.RemoveAll(dir)
	}
	addr = net.JoinHostPort(host, port)
	if err := initiate(ctx, addr); err != nil {
		stop()
		return "", nil, err
	}
	return addr, stop, nil
}

// initiate returns once the member takes writes.
func initiate(ctx context.Context, addr string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	client, err := mongo.Connect(options.Client().SetHosts([]string{addr}).SetDirect(true))
	if err != nil {
		return err
	}
	defer func() { _ = client.Disconnect(ctx) }()
	admin := client.Database("admin")
	config := bson.M{"_id": "test", "members": bson.A{bson.M{"_id": 0, "host": addr}}, "writeConcernMajorityJournalDefault": false}
	err = admin.RunCommand(ctx, bson.M{"replSetInitiate": config}).Err()
	var hello struct {
		Writable bool `bson:"isWritablePrimary"`
	}
	for err == nil && !hello.Writable {
		time.Sleep(pollInterval)
		err = admin.RunCommand(ctx, bson.M{"hello": 1}).Decode(&hello)
	}
	return err
}
