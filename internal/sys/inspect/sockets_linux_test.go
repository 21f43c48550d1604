//go:build !standin

package inspect

import (
	"net"
	"os"
	"testing"
)

func TestProcAgreesWithNetlink(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	fromProc, fromNetlink := socketTable{}, socketTable{}
	if err := fromNetlink.addFromNetlink(TCP); err != nil || !fromProc.addFromProc(os.Getpid(), TCP) {
		t.Skip("this system lacks one of the two: ", err)
	}
	for id, s := range fromNetlink {
		if s.Local.String() == client.LocalAddr().String() {
			if other := fromProc[id]; other == nil || other.Remote != s.Remote || s.Address() != listener.Addr().String() || !s.Counted || s.Sent != 0 {
				t.Errorf("netlink has %+v, /proc has %+v", s, other)
			}
			return
		}
	}
	t.Error("the connection was not found")
}

func TestNameHoldsNoArguments(t *testing.T) {
	p, ok := parseStat("12 (npm run (x) k) S 1 12 12")
	if name := baseName(os.Getpid(), p.Name); !ok || name != "npm" || p.Group != 12 {
		t.Errorf("got %q from %+v", name, p)
	}
}
