package messages

import (
	"github.com/greenroom/greenroom/internal/world/driver"
)

// Post asks PostOffice to put commands in a user's inbox: a world's letters, or else one command from the host. It is answered
// once that is durable, and the world that the user is in has been told. The answer has the numbers of the letters that found no
// room.
type Post struct {
	Ask[[]uint64]
	User    string
	From    string
	Letters []driver.Letter

	Command driver.Packed
	Key     string
}
