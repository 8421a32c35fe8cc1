package testservers

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestEtcdKeepsItsDataAcrossAKill(t *testing.T) {
	etcd := StartEtcd(t)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	post := func(path, body string) (string, error) {
		response, err := client.Post("http://"+etcd.Endpoint+path, "application/json", strings.NewReader(body))
		if err != nil {
			return "", err
		}
		defer func() { _ = response.Body.Close() }()
		text, err := io.ReadAll(response.Body)
		return string(text), err
	}
	_, err := post("/v3/kv/put", `{"key":"a2V5","value":"a2VwdA=="}`)
	require.NoError(t, err)
	etcd.Kill()
	_, err = post("/v3/kv/range", `{"key":"a2V5"}`)
	require.Error(t, err)
	etcd.Start()
	text, err := post("/v3/kv/range", `{"key":"a2V5"}`)
	require.NoError(t, err)
	require.Contains(t, text, "a2VwdA==")
}
