package batching

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func push(q *Queue[int], count, bytes int) {
	for i := range count {
		q.Push(i, bytes)
	}
}

func TestACrowdGoesInEvenBatchesAndInOrder(t *testing.T) {
	var q Queue[int]
	push(&q, 240, 10)
	first := q.Take(0)
	second := q.Take(len(first))
	assert.Len(t, first, 90)
	assert.Len(t, second, 90)
	assert.Equal(t, []int{89, 90}, []int{first[89], second[0]})
	assert.False(t, q.Due(), "60 wait for company")
	push(&q, 10, 10)
	assert.True(t, q.Due())
}

func TestFewWritesAreDueWhenLargeOrHurried(t *testing.T) {
	var q Queue[int]
	push(&q, 90, 10)
	for running := 0; q.Len() > 0; {
		running += len(q.Take(running))
	}
	q.Hurry()
	push(&q, 1, 10)
	assert.False(t, q.Due(), "it came after the hurry")
	q.Hurry()
	assert.True(t, q.Due())
	q.Take(90)
	push(&q, 3, maxBytes/2)
	assert.True(t, q.Due())
	assert.Len(t, q.Take(90), 2)
	assert.False(t, q.Due())
}

func TestACrowdIsForgotten(t *testing.T) {
	var q Queue[int]
	push(&q, 10_000, 10)
	assert.Len(t, q.Take(0), maxWrites)
	for range 100 {
		push(&q, 1, 10)
		q.Take(0)
	}
	push(&q, 1, 10)
	assert.True(t, q.Due())
}
