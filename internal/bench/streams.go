package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/intact-el/intact/internal/testbed/client"
	"github.com/intact-el/intact/internal/testbed/server"
)

var streamRoutes = []string{
	"mongodb-postgres", "postgres-mongodb", "kafka-postgres", "postgres-kafka",
	"avro-postgres", "postgres-avro", "protobuf-postgres", "postgres-protobuf", "rest-postgres",
}

// topicFormats has the format of each system that stands for Kafka.
var topicFormats = map[string]string{"kafka": "json", "avro": "avro", "protobuf": "protobuf"}

// isOwn reports whether the benchmark starts a system's server itself, anew for each use. None takes SQL.
func isOwn(system string) bool { return system == "mongodb" || topicFormats[system] != "" }

func startOwn(ctx context.Context, system string) (_ client.Database, stop func(), err error) {
	db := client.Database{Server: client.Server{System: system}, Name: "bench"}
	if system == "mongodb" {
		db.URL = url.URL{Scheme: system, Path: "/" + db.Name, RawQuery: "directConnection=true"}
		db.URL.Host, stop, err = server.StartMongoDB(ctx)
		return db, stop, err
	}
	broker := exec.CommandContext(ctx, os.Args[0], brokerArgument)
	input, inErr := broker.StdinPipe()
	output, outErr := broker.StdoutPipe()
	if err := errors.Join(inErr, outErr, broker.Start()); err != nil {
		return db, nil, err
	}
	var registry string
	_, err = fmt.Fscan(output, &db.URL.Host, &registry)
	db.URL.Scheme, db.URL.RawQuery = "kafka", url.Values{"format": {topicFormats[system]}, "schema_registry": {registry}}.Encode()
	return db, func() { _, _ = input.Close(), broker.Wait() }, err
}

// brokerArgument makes the program a broker. In this process, the topic would count toward the peak memory of each child.
const brokerArgument = "broker"

// serveBroker prints the addresses of a broker and a registry, and serves until its input ends.
func serveBroker() error {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(4))
	if err != nil {
		return err
	}
	fmt.Println(cluster.ListenAddrs()[0], srfake.New().URL())
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// seedOwn has intact fill a server from PostgreSQL.
func (b *bench) seedOwn(ctx context.Context, system string) (source, error) {
	from, err := b.seed(ctx, "postgres")
	if err != nil {
		return source{}, err
	}
	db, stop, err := startOwn(ctx, system)
	if err != nil {
		return source{}, err
	}
	b.stops = append(b.stops, stop)
	log.Printf("seeding %s", system)
	if system != "mongodb" {
		_, err = b.runIntact(ctx, from, db)
		return source{db.URL.String(), from.db}, err
	}
	// The collection is to be like an application's: with dates of BSON's own, and no layout that tells intact its types.
	args := []string{"copy", from.address, db.URL.String(), "--table", table, "--into", "seeding"}
	if _, err := measure(exec.CommandContext(ctx, b.intact, args...)); err != nil {
		return source{}, err
	}
	return source{db.URL.String(), from.db}, b.asApplications(ctx, db)
}

func (b *bench) asApplications(ctx context.Context, db client.Database) error {
	server, err := mongo.Connect(options.Client().ApplyURI(db.URL.String()))
	if err != nil {
		return err
	}
	dates := bson.M{"_id": "$$REMOVE"}
	for _, c := range b.shape.columns {
		if strings.HasPrefix(c.kind.postgres, "timestamp") {
			dates[c.name] = bson.M{"$toDate": "$" + c.name}
		}
	}
	seeding := server.Database(db.Name).Collection("seeding")
	_, err = seeding.Aggregate(ctx, []bson.M{{"$set": dates}, {"$out": table}})
	// The flush keeps the server's own writing out of the first tool's time.
	return errors.Join(err, seeding.Drop(ctx), server.Database("admin").RunCommand(ctx, bson.M{"fsync": 1}).Err(), server.Disconnect(ctx))
}

// seedAPI serves the workload in pages of JSON Lines, each with a link to the next.
func (b *bench) seedAPI(ctx context.Context) (source, error) {
	const pageBytes = 4 << 20
	file, err := b.seed(ctx, "jsonl")
	if err != nil {
		return source{}, err
	}
	records, err := os.Open(file.address)
	if err != nil {
		return source{}, err
	}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.Atoi(r.FormValue("from"))
		page := make([]byte, pageBytes)
		n, err := records.ReadAt(page, int64(from))
		if page = page[:bytes.LastIndexByte(page[:n], '\n')+1]; err == nil {
			w.Header().Set("Link", fmt.Sprintf(`<?from=%d>; rel="next"`, from+len(page)))
		}
		_, _ = w.Write(page)
	}))
	b.stops = append(b.stops, api.Close, func() { _ = records.Close() })
	return source{api.URL + "/" + table, file.db}, nil
}
