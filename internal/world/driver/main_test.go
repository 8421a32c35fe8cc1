package driver

import (
	"flag"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // a default: the command line is parsed after this
		panic(err)
	}
	os.Exit(m.Run())
}
