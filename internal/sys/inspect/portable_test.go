//go:build darwin || standin

package inspect

import (
	"testing"
	"time"
)

func TestParsePSReadsTheMacOSColumns(t *testing.T) {
	got := parsePS("  501     1   501 U+    12:03.50 Fri Dec  4 09:00:00 2026     npm run secret\n")
	if len(got) != 1 || got[0].Name != "npm" || got[0].State != Disk || got[0].Group != 501 || got[0].Start == 0 || got[0].CPU != 723500*time.Millisecond {
		t.Errorf("got %+v", got)
	}
}

func TestParseLsof(t *testing.T) {
	files := parseLsof("p7\nf3\nPTCP\nn*:80\nTST=LISTEN\nf4\nPTCP\nn[::1]:5->[::1]:9\nTST=SYN_SENT\nTQR=0\nf5\nPUDP\nn*:*\n")[7]
	if len(files) != 3 || files[0].Socket.Local.Port() != 80 || files[1].Socket.State != Connecting || files[1].Socket.Address() != "[::1]:9" || files[2].Socket != nil {
		t.Errorf("got %+v", files)
	}
}
