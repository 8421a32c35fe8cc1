package pgstore

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// libpqParameter is one of libpq's connection parameters that pgx does not know, and would send to the server as a setting.
type libpqParameter struct {
	name, variable string // the second is the environment variable, if it has one
	apply          func(c *connectSettings, value string) error
}

// connectSettings is what such parameters change.
type connectSettings struct {
	*pgconn.Config
	dialer net.Dialer
}

var libpqParameters = []libpqParameter{
	{"hostaddr", "PGHOSTADDR", (*connectSettings).useAddresses},
	{"keepalives", "", number(func(c *connectSettings, n int) {
		if n == 0 {
			c.dialer.KeepAliveConfig.Enable, c.dialer.KeepAlive = false, -1
		}
	})},
	{"keepalives_idle", "", number(func(c *connectSettings, n int) { c.dialer.KeepAliveConfig.Idle = time.Duration(n) * time.Second })},
	{"keepalives_interval", "", number(func(c *connectSettings, n int) { c.dialer.KeepAliveConfig.Interval = time.Duration(n) * time.Second })},
	{"keepalives_count", "", number(func(c *connectSettings, n int) { c.dialer.KeepAliveConfig.Count = n })},
	{"tcp_user_timeout", "", number(func(c *connectSettings, n int) { limitUnacknowledged(&c.dialer, n) })},
	{"fallback_application_name", "", (*connectSettings).nameIfUnnamed},
	{"ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", tlsVersion(func(t *tls.Config, v uint16) { t.MinVersion = v })},
	{"ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", tlsVersion(func(t *tls.Config, v uint16) { t.MaxVersion = v })},

	// These ask for what the driver cannot do, unless they have one of the values listed.
	{"gssencmode", "PGGSSENCMODE", only("disable", "prefer")},
	{"gssdelegation", "PGGSSDELEGATION", only("0")},
	{"gsslib", "", only("gssapi")},
	{"sslcompression", "PGSSLCOMPRESSION", only("0", "1")}, // servers ignore the wish
	{"load_balance_hosts", "PGLOADBALANCEHOSTS", only("disable")},
	{"replication", "", only("0", "false", "off", "no")},
	{"requiressl", "", only("0")},
	{"requirepeer", "PGREQUIREPEER", only()},
	{"sslcrl", "PGSSLCRL", only()},
	{"sslcrldir", "PGSSLCRLDIR", only()},
	{"sslkeylogfile", "", only()},
	{"scram_client_key", "", only()},
	{"scram_server_key", "", only()},
	{"oauth_issuer", "", only()},
	{"oauth_client_id", "", only()},
	{"oauth_client_secret", "", only()},
	{"oauth_scope", "", only()},
}

// applyLibpqParameters takes those parameters out of the server's settings, and honours or refuses each. No error repeats a
// value, which may be a secret.
func applyLibpqParameters(config *pgconn.Config) error {
	c := &connectSettings{Config: config, dialer: net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true}}}
	for _, p := range libpqParameters {
		source := "the URL's parameter " + p.name
		value, inURL := config.RuntimeParams[p.name]
		delete(config.RuntimeParams, p.name)
		if !inURL {
			source, value = "the environment variable "+p.variable, os.Getenv(p.variable)
		}
		if value == "" {
			continue
		}
		if err := p.apply(c, value); err != nil {
			return fmt.Errorf("%s %w", source, err)
		}
	}
	if config.RuntimeParams["client_encoding"] == "auto" { // libpq would take it from the locale
		config.RuntimeParams["client_encoding"] = "UTF8"
	}
	config.DialFunc = c.dialer.DialContext
	return nil
}

func number(set func(*connectSettings, int)) func(*connectSettings, string) error {
	return func(c *connectSettings, value string) error {
		n, err := strconv.ParseUint(value, 10, 31)
		if err != nil {
			return errors.New("must be a whole number, 0 or more")
		}
		set(c, int(n))
		return nil
	}
}

func only(harmless ...string) func(*connectSettings, string) error {
	return func(_ *connectSettings, value string) error {
		switch {
		case slices.Contains(harmless, value):
			return nil
		case len(harmless) == 0:
			return errors.New("is not supported")
		}
		return fmt.Errorf("is supported only as %s", strings.Join(harmless, " or "))
	}
}

func tlsVersion(set func(*tls.Config, uint16)) func(*connectSettings, string) error {
	versions := map[string]uint16{"tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13}
	return func(c *connectSettings, value string) error {
		version, known := versions[strings.ToLower(value)]
		if !known {
			return errors.New("must be TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3")
		}
		for _, a := range c.attempts() {
			if a.tls != nil {
				set(a.tls, version)
			}
		}
		return nil
	}
}

func (c *connectSettings) nameIfUnnamed(name string) error {
	if c.RuntimeParams["application_name"] == "" {
		c.RuntimeParams["application_name"] = name
	}
	return nil
}

// attempt is one try to connect. Each host has one, or two in a row if sslmode allows it with TLS and without.
type attempt struct {
	host *string
	tls  *tls.Config
}

func (c *connectSettings) attempts() []attempt {
	attempts := []attempt{{&c.Host, c.TLSConfig}}
	for _, fallback := range c.Fallbacks {
		attempts = append(attempts, attempt{&fallback.Host, fallback.TLSConfig})
	}
	return attempts
}

// useAddresses has each host reached at its numeric address. Its name has been used for the password file by now, and is still
// what its certificate must show.
func (c *connectSettings) useAddresses(list string) error {
	addresses, attempts := strings.Split(list, ","), c.attempts()
	if slices.ContainsFunc(attempts, func(a attempt) bool { return filepath.IsAbs(*a.host) }) {
		return errors.New("cannot be combined with a socket's folder as the host")
	}
	perHost := 1
	if len(attempts) > 1 && (attempts[0].tls == nil) != (attempts[1].tls == nil) {
		perHost = 2
	}
	if len(attempts) != perHost*len(addresses) {
		return errors.New("must list one address for each host")
	}
	for i, a := range attempts {
		address := addresses[i/perHost]
		if address == "" {
			continue
		}
		if _, err := netip.ParseAddr(address); err != nil {
			return errors.New("must list numeric IP addresses")
		}
		*a.host = address
	}
	return nil
}

// withHostsFromAddresses names the addresses of hostaddr as the hosts, if nothing else names any. Otherwise pgx would assume a
// local socket, and so leave TLS out.
func withHostsFromAddresses(rawURL string) string {
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.Hostname() != "" || os.Getenv("PGHOST") != "" {
		return rawURL
	}
	query, addresses := parsed.Query(), os.Getenv("PGHOSTADDR")
	if query.Has("hostaddr") {
		addresses = query.Get("hostaddr")
	}
	if addresses == "" || query.Has("host") {
		return rawURL
	}
	separator := "&"
	if parsed.RawQuery == "" {
		rawURL, separator = strings.TrimSuffix(rawURL, "?"), "?"
	}
	return rawURL + separator + "host=" + url.QueryEscape(addresses)
}
