package intact_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/big"
	"os"
	"path/filepath"
	"strings"

	"github.com/intact-el/intact"
)

// folderWith returns the variable DIR, for a new folder that holds orders.csv.
func folderWith(orders string) (variables map[string]string, remove func()) {
	dir, err := os.MkdirTemp("", "intact-example")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "orders.csv"), []byte(orders), 0o600)
	}
	if err != nil {
		log.Fatal(err)
	}
	return map[string]string{"DIR": dir}, func() { _ = os.RemoveAll(dir) }
}

func Example() {
	variables, remove := folderWith("id,total\n1,19.99\n2,5.00\n")
	defer remove()
	m, err := intact.Parse(`
source: {url: "${DIR}/orders.csv"}
sink: {url: "sqlite:${DIR}/shop.db"}
defaults:
  computed: {gross: "round(total * 1.19, 2)"}
`, variables)
	if err != nil {
		panic(err)
	}
	ctx := context.Background()

	plan, err := m.Plan(ctx)
	fmt.Println(plan.Tables[0].Columns[2].Target, err)
	run, err := m.Run(ctx)
	fmt.Println(run.Tables[0].RowsLoaded, err)
	verification, err := m.Verify(ctx)
	fmt.Println(verification.Tables[0].Status, err)
	// Output:
	// gross <nil>
	// 2 <nil>
	// equal <nil>
}

func ExampleDecide() {
	decision, err := intact.Decide("mysql", "clickhouse", "int unsigned nullable")
	fmt.Println(decision.TargetType, decision.Lossless, err)
	// Output: Nullable(UInt32) true <nil>
}

func init() {
	intact.Register("country", func(iban string) (string, error) {
		if len(iban) < 15 {
			return "", errors.New("too short for an IBAN")
		}
		return strings.ToUpper(iban[:2]), nil
	})
	intact.Register2("share", func(total *big.Rat, parts int64) (*big.Rat, error) {
		return total.Quo(total, big.NewRat(parts, 1)), nil
	})
}

// The functions country and share are registered in init.
func ExampleRegister() {
	variables, remove := folderWith("id,iban,total\n1,de89370400440532013000,10.00\n2,unknown,5.00\n")
	defer remove()
	m, err := intact.Parse(`
source: {url: "${DIR}/orders.csv"}
sink: {url: "${DIR}/out.csv"}
defaults:
  computed:
    country: country(iban)
    third: round(share(total, 3), 2)
  columns: [id]
  schema_contract:
    columns: {country: {on_unfit: "null"}}
`, variables)
	if err != nil {
		panic(err)
	}
	run, err := m.Run(context.Background())
	written, _ := os.ReadFile(filepath.Join(variables["DIR"], "out.csv"))
	fmt.Printf("%s%d altered, %v\n", written, run.Tables[0].ValuesAltered, err)
	// Output:
	// id,country,third
	// 1,DE,3.33
	// 2,,1.67
	// 1 altered, <nil>
}

func ExampleClassOf() {
	variables, remove := folderWith("id,total\n1,19.99\n")
	defer remove()
	m, err := intact.Parse(`
source: {url: "${DIR}/orders.csv"}
sink: {url: "sqlite:${DIR}/shop.db"}
defaults: {filter: lower(total) = 'x'}
`, variables)
	if err != nil {
		panic(err)
	}
	_, err = m.Run(context.Background())
	fmt.Println(intact.ClassOf(err) == intact.Refused)
	// Output: true
}
