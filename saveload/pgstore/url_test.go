package pgstore

import (
	"crypto/tls"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests connect to nothing.

func TestHostaddrSaysWhereAndHostSaysWho(t *testing.T) {
	t.Setenv("PGHOST", "")
	for url, want := range map[string]string{
		"postgres://db/game?hostaddr=127.0.0.2&sslmode=verify-full":     "127.0.0.2 as db; ",
		"postgres://a,b/game?hostaddr=127.0.0.2,::1&sslmode=prefer":     "127.0.0.2 as a; 127.0.0.2; ::1 as b; ::1; ",
		"postgres://a,b/game?hostaddr=,127.0.0.3&sslmode=disable":       "a; 127.0.0.3; ",
		"postgres:///game?hostaddr=127.0.0.2&sslmode=verify-full":       "127.0.0.2 as 127.0.0.2; ",
		"postgres:///?hostaddr=127.0.0.2,::1&port=1,2&sslmode=disable":  "127.0.0.2; ::1; ",
		"postgres://a,b/game?hostaddr=127.0.0.2&sslmode=disable":        "the URL's parameter hostaddr must list one address for each host",
		"postgres://a/game?hostaddr=127.0.0.2,127.0.0.3&sslmode=prefer": "the URL's parameter hostaddr must list one address for each host",
		"postgres://a/game?hostaddr=b":                                  "the URL's parameter hostaddr must list numeric IP addresses",
	} {
		config, _, err := configure(url, Options{})
		if err != nil {
			assert.EqualError(t, err, want, url)
			continue
		}
		got := ""
		for _, a := range (&connectSettings{Config: &config.ConnConfig.Config}).attempts() {
			got += *a.host
			if a.tls != nil {
				got += fmt.Sprint(" as ", a.tls.ServerName)
			}
			got += "; "
		}
		assert.Equal(t, want, got, url)
	}
}

func TestLibpqsVariablesStandInForItsParameters(t *testing.T) {
	t.Setenv("PGSSLMINPROTOCOLVERSION", "TLSv1.3")
	t.Setenv("PGGSSENCMODE", "require")
	_, _, err := configure("postgres://db/game", Options{})
	assert.ErrorContains(t, err, "PGGSSENCMODE")
	config, _, err := configure("postgres://db/game?gssencmode=prefer&sslmode=require", Options{})
	require.NoError(t, err)
	assert.EqualValues(t, tls.VersionTLS13, config.ConnConfig.TLSConfig.MinVersion)
}

func TestASilentHostIsGivenUpSoonerIfThereIsAnother(t *testing.T) {
	for url, want := range map[string]time.Duration{
		"postgres://a/game": 10 * time.Second, "postgres://a,b/game": 3 * time.Second, "postgres://a,b/game?connect_timeout=7": 7 * time.Second,
	} {
		config, _, err := configure(url, Options{})
		require.NoError(t, err)
		assert.Equal(t, want, config.ConnConfig.ConnectTimeout, url)
	}
}
