package codec_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/codec"
)

func TestAnAppenderWritesWhatMarshalDoes(t *testing.T) {
	type flat struct {
		Name string
		At   [2]float32
	}
	for _, v := range []any{0, 7, -1 << 40, true, "", "ore", struct{}{}, [1]string{"a"}, flat{"é", [2]float32{1, 2}}, &flat{Name: "b"}, struct{ P *int }{new(3)}, []int{1}} {
		appender := codec.NewAppender(reflect.TypeOf(v))
		data, err := appender.Append(nil, v)
		require.NoError(t, err)
		assert.Equal(t, marshal(t, v), data, "%#v", v)
	}
}
