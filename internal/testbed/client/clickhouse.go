package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

var ClickHouse = Server{Name: "clickhouse", System: "clickhouse", dropOptions: " SYNC", run: runClickHouse}

// ClickHouseHTTPVariable names the variable that holds ClickHouse's HTTP address.
const ClickHouseHTTPVariable = "INTACT_TEST_CLICKHOUSE_HTTP_URL"

// InsertClickHouse runs an INSERT that ends in a FORMAT clause, with data in that format.
func (db Database) InsertClickHouse(ctx context.Context, insert string, data io.Reader) error {
	_, err := post(ctx, newSession(db), io.MultiReader(strings.NewReader(insert+"\n"), data))
	return err
}

// newSession returns the endpoint of a new session.
func newSession(db Database) string {
	endpoint := url.URL{
		Scheme: strings.TrimPrefix(db.HTTPURL.Scheme, "clickhouse+"),
		User:   db.HTTPURL.User,
		Host:   db.HTTPURL.Host,
		RawQuery: url.Values{
			"database":                       {db.Name},
			"session_id":                     {rand.Text()},
			"wait_end_of_query":              {"1"}, // or a late error hides in a 200 response
			"default_format":                 {"CSV"},
			"format_csv_null_representation": {Null},
			"output_format_csv_serialize_tuple_into_separate_columns": {"0"},
		}.Encode(),
	}
	return endpoint.String()
}

func runClickHouse(ctx context.Context, db Database, sql string) ([][]string, error) {
	session := newSession(db)
	var rows [][]string
	for _, statement := range splitStatements(sql) {
		out, err := post(ctx, session, strings.NewReader(statement))
		if err != nil {
			return nil, err
		}
		rows = append(rows, splitQuoted(out, '"', func(cell string) string { return cell })...)
	}
	return rows, nil
}

// Without keep-alives, it leaves no goroutine behind in a test.
var patientClient = http.Client{Transport: &http.Transport{DialContext: Dial, DisableKeepAlives: true}}

func post(ctx context.Context, endpoint string, statement io.Reader) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, statement)
	if err != nil {
		return "", err
	}
	response, err := patientClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("clickhouse: %s", bytes.TrimSpace(body))
	}
	return string(body), err
}

var sqlToken = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|` + "`(?:[^`\\\\]|\\\\.)*`" + `|--[^\n]*|/\*.*?\*/|\w+|\S`)

// splitStatements cuts sql at semicolons outside quotes and comments, because
// the HTTP interface takes one statement a request.
func splitStatements(sql string) []string {
	var statements []string
	start := -1
	for _, span := range sqlToken.FindAllStringIndex(sql, -1) {
		switch token := sql[span[0]:span[1]]; {
		case token == ";" && start >= 0:
			statements = append(statements, sql[start:span[0]])
			start = -1
		case token == ";", strings.HasPrefix(token, "--"), strings.HasPrefix(token, "/*"):
		case start < 0:
			start = span[0]
		}
	}
	if start >= 0 {
		statements = append(statements, sql[start:])
	}
	return statements
}
