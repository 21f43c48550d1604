// Package supervisor splits a call into two processes, so that either can end the tree if the other dies.
//
//	caller ── front ──(link)── supervisor ── command ── descendants
//
// The front stays in the caller's process group, where signals arrive. The supervisor is this binary
// started again, in a group of its own, and runs the engine. The end of the link between them tells
// each that the other is gone.
package supervisor

import (
	"errors"
	"io"
	"math"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// linkVersion is the first thing that each end sends. The two ends are different builds only where a
// binary was replaced under a running server. Raise it when either could misread the other; a field
// that the other may ignore needs no new version.
const linkVersion = 3

// codec is CBOR, with text as byte strings, since arguments and paths need not be UTF-8.
var codec = sync.OnceValues(func() (cbor.EncMode, cbor.DecMode) {
	encoding, encodingErr := cbor.EncOptions{
		String: cbor.StringToByteString, OmitEmpty: cbor.OmitEmptyGoValue, Time: cbor.TimeRFC3339Nano,
	}.EncMode()
	decoding, decodingErr := cbor.DecOptions{
		ByteStringToString: cbor.ByteStringToStringAllowed,
		ByteStringToTime:   cbor.ByteStringToTimeAllowed, MaxArrayElements: math.MaxInt32,
	}.DecMode()
	if err := errors.Join(encodingErr, decodingErr); err != nil {
		panic(err) // The options are constants.
	}
	return encoding, decoding
})

// link is one end of the link. It sends Out and receives In.
type link[Out, In order | notice] struct {
	stream io.ReadWriteCloser
	// received is closed once the other end is gone, or cannot be understood.
	received chan In
	// These may be read then. greeted means that the other end spoke this version, and foreign another.
	greeted, foreign bool

	mu      sync.Mutex
	encoder *cbor.Encoder
	decoder *cbor.Decoder
}

// newLink greets the other end. Nothing is received before first or listen is called.
func newLink[Out, In order | notice](stream io.ReadWriteCloser) *link[Out, In] {
	encoding, decoding := codec()
	l := &link[Out, In]{
		stream: stream, received: make(chan In, 16),
		encoder: encoding.NewEncoder(stream), decoder: decoding.NewDecoder(stream),
	}
	_ = l.encoder.Encode(linkVersion)
	return l
}

// first takes the other end's greeting, and then its first message.
func (l *link[Out, In]) first() (message In, alive bool) {
	var version int
	err := l.decoder.Decode(&version)
	l.greeted = err == nil && version == linkVersion
	_, garbled := errors.AsType[*cbor.UnmarshalTypeError](err)
	l.foreign = garbled || err == nil && !l.greeted
	return l.next()
}

func (l *link[Out, In]) next() (message In, alive bool) {
	if !l.greeted {
		return message, false
	}
	err := l.decoder.Decode(&message)
	return message, err == nil
}

// listen passes on to received all messages that first has not taken.
func (l *link[Out, In]) listen() {
	defer close(l.received)
	take := l.first
	if l.greeted {
		take = l.next
	}
	for message, alive := take(); alive; message, alive = l.next() {
		l.received <- message
	}
}

// send ignores failure: an end that is gone shows as the end of received.
func (l *link[Out, In]) send(message Out) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.encoder.Encode(message)
}

func (l *link[Out, In]) close() { _ = l.stream.Close() }
