package gateway

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxConnectionsPerUser leaves room for sockets that are closing, and keeps one user from taking all of Limits.Connections.
const maxConnectionsPerUser = 8

// session is one login, and one of its attempts to connect. Its token is no secret: only Config.Login says who a client is.
type session struct {
	token   string
	began   int64 // in microseconds since 1970
	attempt uint64
	// earlierWorld is the mark of the world that the player was last in before this login. It is empty if there is no such world,
	// and once the session has been in it.
	earlierWorld string
}

// fullToken is what the client resumes the session with.
func (s session) fullToken() string {
	if s.earlierWorld == "" {
		return s.token
	}
	return s.token + "." + s.earlierWorld
}

// arriveIn notes that the player is in a world, and reports whether that has changed the full token.
func (s *session) arriveIn(world string) bool {
	if s.earlierWorld != nameMark(world) {
		return false
	}
	s.earlierWorld = ""
	return true
}

// userMark is the part of a token that keeps one user's unanswered commands from being sent again as another's.
func userMark(user string) string { return nameMark(user) }

// nameMark stands for a name in a token, which has no room for the name itself.
func nameMark(name string) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(name))), 36)
}

func newSession(user string, began int64) session {
	return session{token: fmt.Sprintf("%s.%s.%s", strconv.FormatInt(began, 36), userMark(user), rand.Text()[:8]), began: began}
}

func resumedSession(user string, hello clientMessage) (session, *Error) {
	parts := strings.Split(hello.Session, ".")
	began, err := strconv.ParseInt(parts[0], 36, 62) // so that a later one can always be counted
	if err != nil || len(parts) < 3 || len(parts) > 4 || len(hello.Session) > maxNameBytes {
		return session{}, refusal(codeProtocol, "the session is not one from a welcome")
	}
	if parts[1] != userMark(user) {
		return session{}, refusal(codeUnauthorized, "the session is another user's")
	}
	s := session{token: strings.Join(parts[:3], "."), began: began, attempt: hello.Attempt}
	if len(parts) == 4 {
		s.earlierWorld = parts[3]
	}
	return s, nil
}

func (s session) before(other session) bool {
	return cmp.Or(cmp.Compare(s.began, other.began), cmp.Compare(s.attempt, other.attempt)) < 0
}

// users decides which of a user's connections has the player.
type users struct {
	mu     sync.Mutex
	byName map[string]*user
}

// user is someone who has a connection.
type user struct {
	connections int // guarded by users.mu

	// turn has an element while a connection is joining, and guards the fields below. Joins go one at a time, so that the one
	// that the gateway takes for the last is the last for the runtime too.
	turn    chan struct{}
	holder  *connection // the last that joined
	session session     // the holder's
}

// add counts a connection for a user until it has gone.
func (us *users) add(name string, c *connection) (*user, *Error) {
	us.mu.Lock()
	defer us.mu.Unlock()
	u := us.byName[name]
	if u == nil {
		if us.byName == nil {
			us.byName = map[string]*user{}
		}
		u = &user{turn: make(chan struct{}, 1)}
		us.byName[name] = u
	}
	if u.connections == maxConnectionsPerUser {
		return nil, refusal(codeTooManyConnections, "a user may have %d connections", maxConnectionsPerUser)
	}
	u.connections++
	c.onGone(func() {
		us.mu.Lock()
		defer us.mu.Unlock()
		u.connections--
		if u.connections == 0 {
			delete(us.byName, name)
		}
	})
	return u, nil
}

// takeOver calls join for a new login, or for a resumed one that nothing newer has replaced. If that succeeds, it ends the
// connection that had the player. If anything fails, that connection goes on.
func (u *user) takeOver(c *connection, name string, hello clientMessage, join func(session) *Error) *Error {
	select {
	case u.turn <- struct{}{}:
		defer func() { <-u.turn }()
	case <-c.ctx.Done():
		return &Error{Code: codeDisconnected}
	}
	s := newSession(name, max(time.Now().UnixMicro(), u.session.began+1))
	if hello.Session != "" {
		var refused *Error
		if s, refused = resumedSession(name, hello); refused != nil {
			return refused
		}
	}
	if s.before(u.session) {
		return &Error{Code: codeReplaced}
	}
	if refused := join(s); refused != nil {
		return refused
	}
	if u.holder != nil {
		u.holder.end(&Error{Code: codeReplaced})
	}
	u.holder, u.session = c, s
	return nil
}
