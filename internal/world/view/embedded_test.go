package view_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/greenroom/greenroom/internal/world/patch"
)

func TestAnEmbeddedStructWithATagIsAField(t *testing.T) {
	type placed struct {
		point `json:"at"`
		Name  string
	}
	arrives(t, placed{point{1, 2}, "well"})
	finds(t, placed{point{1, 2}, "well"}, placed{point{1, 2}, "well"})
}

type (
	label struct{ Text string }
	title struct{ Text string }
)

func (l label) MarshalText() ([]byte, error)     { return []byte(l.Text), nil }
func (l *label) UnmarshalText(text []byte) error { l.Text = string(text); return nil }
func (t title) MarshalText() ([]byte, error)     { return []byte(t.Text), nil }
func (t *title) UnmarshalText(text []byte) error { t.Text = string(text); return nil }

func TestAnEmbeddedFieldThatReflectionCannotReachIsRefused(t *testing.T) {
	type pointer struct {
		*point `json:"at"`
		Name   string
	}
	// Since both fields have the text methods, the struct has neither.
	type texts struct {
		label `json:"label"`
		title `json:"title"`
		Name  string
	}
	for _, row := range []reflect.Type{reflect.TypeFor[pointer](), reflect.TypeFor[texts]()} {
		_, err := patch.NewView("v", nil, row)
		assert.ErrorContains(t, err, "give that field an exported name", "%v", row)
	}
}
