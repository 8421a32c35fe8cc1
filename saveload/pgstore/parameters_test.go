package pgstore_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

func libpqParametersAreTaken(t *testing.T, server *testservers.Postgres) {
	store := open(t, server.URL+"&keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3&tcp_user_timeout=9000"+
		"&gssencmode=disable&gsslib=gssapi&sslcompression=0&ssl_min_protocol_version=TLSv1.2&load_balance_hosts=disable"+
		"&client_encoding=auto&fallback_application_name=game&options=-c%20work_mem%3D5MB", pgstore.Options{Schema: "parameters"})
	assert.Equal(t, 2, count(t, store, "pg_settings WHERE (name, setting) IN (('application_name', 'game'), ('work_mem', '5120'))"))

	unnamed := strings.Replace(server.URL, server.Address.String(), "", 1) + fmt.Sprint("&port=", server.Address.Port)
	for _, url := range []string{
		unnamed + "&hostaddr=127.0.0.1&keepalives=0",
		unnamed + "&hostaddr=127.0.0.1&host=localhost",
	} {
		store := open(t, url, pgstore.Options{Schema: "parameters", MustExist: true})
		assert.Equal(t, "127.0.0.1", store.Pool().Config().ConnConfig.Host)
	}
}

func wrongParameterIsInvalid(t *testing.T, server *testservers.Postgres) {
	for _, parameter := range []string{
		"gssencmode=require", "keepalives=s3cret", "keepalives_idle=-1", "sslcrl=s3cret", "requirepeer=s3cret",
		"ssl_min_protocol_version=s3cret", "oauth_client_secret=s3cret",
		"keepalive=1", "work_mem=lots", "shared_buffers=1GB", // the server refuses these
	} {
		_, err := pgstore.Open(t.Context(), server.URL+"&"+parameter, pgstore.Options{})
		name, _, _ := strings.Cut(parameter, "=")
		assert.ErrorIs(t, err, saveload.ErrInvalid, parameter)
		assert.NotErrorIs(t, err, saveload.ErrUnavailable, parameter)
		assert.ErrorContains(t, err, name)
		assert.NotContains(t, fmt.Sprint(err), "s3cret")
	}
}
