package tool_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/cep/cep/lib/internal/testkit/brokertest"
)

// secret starts every password, and fails the test of any tool that prints it.
const secret = "hush"

const results = "cep-gen ticks --events 10 | cep-op -e 'SEQUENCE (a) WITHIN 1s' >results; "

func wrongCalls(d *desk, b brokertest.Broker) {
	scheme, rest, _ := strings.Cut(b.Output(), "://")
	d.output(results)
	for _, c := range []struct {
		status           int
		address, message string
	}{
		{1, scheme + "://" + brokertest.FreeAddress(d) + "/out", "check the address"},
		{1, b.Output() + "x", "check its name"},
		{2, scheme + "://user:" + secret + "@" + rest, "takes no credentials"},
		{2, strings.TrimSuffix(b.Output(), "/out"), "topic is missing"},
		{2, "$OUT --broker-credentials " + secret, "no such file"},
	} {
		d.run(c.status, c.message, "cep-gen read "+c.address)
		d.run(c.status, c.message, "cep-merge results -o "+c.address)
	}
	d.run(2, "leave out --to", "cep-merge results --to csv -o $OUT")
	d.run(2, "--partitions", "cep-gen read $IN --partitions 2-1")
	d.run(2, "--start", "cep-gen read $IN --start soon")
	d.run(2, "for a broker", "cep-gen read results --partitions 1")
}

// certificate writes cert.pem and key.pem, for 127.0.0.1 and signed by itself.
func (d *desk) certificate() (tls.Certificate, *x509.CertPool) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	pair, pool := server.TLS.Certificates[0], x509.NewCertPool()
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	d.check(err)
	d.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})))
	d.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	pool.AddCert(server.Certificate())
	return pair, pool
}

// roundTrip writes events to $OUT and reads them back, with the same settings before and flags after each tool.
func (d *desk) roundTrip(settings, flags string) {
	d.Helper()
	d.output(settings + " cep-gen ticks --events 3 -o $OUT " + flags)
	d.same("read back", sorted(d.output(settings+" cep-gen read $OUT --message-time --to jsonl "+flags+" | sort -u")), sorted(d.output("cep-gen ticks --events 3 --to jsonl")))
}

func kafkaCredentials(d *desk) {
	pair, _ := d.certificate()
	options := []kfake.Opt{kfake.EnableSASL(), kfake.TLS(&tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert})}
	mechanisms := []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}
	for _, mechanism := range mechanisms {
		options = append(options, kfake.Superuser(mechanism, "user", secret))
	}
	d.at(brokertest.NewKafka(d, options...))
	d.write("credentials", "KAFKA_USERNAME=user\nKAFKA_PASSWORD="+secret)
	const secure = " --broker-ca cert.pem --broker-cert cert.pem --broker-key key.pem"
	for _, mechanism := range mechanisms {
		d.roundTrip("KAFKA_SASL_MECHANISM="+mechanism, "--broker-credentials credentials"+secure)
		d.run(1, "KAFKA_PASSWORD", "KAFKA_SASL_MECHANISM="+mechanism+" KAFKA_USERNAME=user KAFKA_PASSWORD="+secret+"x cep-gen read $OUT"+secure)
	}
	d.run(1, "KAFKA_PASSWORD", "cep-gen read $OUT"+secure)
	d.run(1, "--broker-tls", "cep-gen read $OUT --broker-credentials credentials")
	d.run(1, "certificate", "cep-gen read $OUT --broker-credentials credentials --broker-tls")
}

func natsCredentials(d *desk) {
	_, pool := d.certificate()
	user, err := nkeys.CreateUser()
	d.check(err)
	public, _ := user.PublicKey()
	seed, _ := user.Seed()
	d.write("seed", string(seed))
	config := fmt.Sprintf(`tls { cert_file: "%[1]s/cert.pem", key_file: "%[1]s/key.pem" }
		authorization { users: [{user: writer, password: %[2]s}, {nkey: %[3]s},
			{user: reader, password: %[2]s, permissions: {publish: {deny: [out]}}}] }`, d.dir, secret, public)
	d.at(brokertest.NewNATS(d, 1, config, nats.UserInfo("writer", secret), nats.Secure(&tls.Config{RootCAs: pool})))
	const password, secure = " NATS_PASSWORD=" + secret, " --broker-ca cert.pem"
	d.roundTrip("NATS_USER=writer"+password, secure)
	d.roundTrip("NATS_NKEY=seed", secure)
	d.run(1, "refused the credentials", "NATS_USER=writer"+password+"x cep-gen read $OUT"+secure)
	d.run(1, "must name", "NATS_CREDS="+secret+" cep-gen read $OUT"+secure)
	d.run(1, "certificate", "NATS_USER=writer"+password+" cep-gen read $OUT")
	d.run(1, "Violation", results+"NATS_USER=reader"+password+" cep-merge results -o $OUT"+secure)

	d.at(brokertest.NewNATS(d, 1, "authorization { token: "+secret+" }", nats.Token(secret)))
	d.roundTrip("NATS_TOKEN="+secret, "")
}
