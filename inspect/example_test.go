package inspect_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
)

func ExampleHandler() {
	ctx := context.Background()
	rt, err := runtime.Start(ctx, runtime.Config{Store: memstore.New()})
	if err != nil {
		log.Fatal(err)
	}

	admin := http.NewServeMux()
	admin.Handle("/debug/greenroom/", inspect.Handler(rt, inspect.Options{}))

	response := httptest.NewRecorder()
	admin.ServeHTTP(response, httptest.NewRequest("GET", "/debug/greenroom/", nil))
	fmt.Println(response.Code, response.Header().Get("Content-Type"))

	if err := rt.Stop(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: 200 text/html; charset=utf-8
}
