package pgstore

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// errURL gives no detail, since a parser cannot tell which part of a malformed URL is the password.
var errURL = errors.New("the URL is malformed, or a parameter or a file that it names is wrong; it should look like " +
	"postgres://user:password@host:5432/database, with any @ : / ? # % in the password percent-encoded")

func configure(url string, opts Options) (config *pgxpool.Config, schema string, err error) {
	if !wellDelimited(url) {
		return nil, "", errURL
	}
	config, err = pgxpool.ParseConfig(withHostsFromAddresses(url))
	if err != nil {
		return nil, "", errURL
	}
	schema, err = chooseSchema(config.ConnConfig.RuntimeParams["schema"], opts)
	if err != nil {
		return nil, "", err
	}
	delete(config.ConnConfig.RuntimeParams, "schema")
	if !strings.Contains(url, "pool_max_conns=") {
		config.MaxConns = 16
	}
	if err := applyLibpqParameters(&config.ConnConfig.Config); err != nil {
		return nil, "", err
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = defaultConnectTimeout(&config.ConnConfig.Config)
	}
	return config, schema, nil
}

// defaultConnectTimeout is shorter if there is another host to try, so that a call gets past a silent one in time.
func defaultConnectTimeout(config *pgconn.Config) time.Duration {
	for _, other := range config.Fallbacks {
		if other.Host != config.Host || other.Port != config.Port {
			return 3 * time.Second
		}
	}
	return 10 * time.Second
}

// wellDelimited refuses a URL in which an unescaped password would spill into the host or the database, which errors
// do repeat.
func wellDelimited(url string) bool {
	scheme, rest, _ := strings.Cut(url, "://")
	address, query, _ := strings.Cut(rest, "?")
	user, host, hasUser := strings.Cut(address, "@")
	if hasUser && (strings.ContainsAny(user, "/#") || strings.Contains(host, "@")) {
		return false
	}
	for parameter := range strings.SplitSeq(query, "&") {
		if name, _, _ := strings.Cut(parameter, "="); strings.Contains(parameter, "@") && name != "user" && name != "password" {
			return false
		}
	}
	return scheme == "postgres" || scheme == "postgresql"
}

func chooseSchema(fromURL string, opts Options) (string, error) {
	const maxIdentifierBytes = 63 // the server would cut a longer one short
	schema := opts.Schema
	switch {
	case opts.Scratch && opts != Options{Scratch: true}:
		return "", errors.New("a scratch store takes no other option")
	case opts.Scratch:
		schema = "greenroom_scratch_" + strings.ToLower(rand.Text())
	case schema == "" && fromURL == "":
		schema = "greenroom"
	case schema == "":
		schema = fromURL
	}
	if len(schema) > maxIdentifierBytes || strings.Contains(schema, "\x00") {
		return "", fmt.Errorf("a schema's name has at most %d bytes and no NUL", maxIdentifierBytes)
	}
	return schema, nil
}
