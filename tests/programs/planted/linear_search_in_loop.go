// Totals customers' orders by region. It finds each order's customer by searching the whole list,
// instead of indexing the list once.
// Kind: none

package main

import (
	"fmt"
	"math/rand"
	"os"
)

const regions = 6

type customer struct {
	id     string
	region int
}

type order struct {
	customerID string
	cents      int
}

func makeBooks(customerCount, orderCount int) ([]customer, []order) {
	random := rand.New(rand.NewSource(7))
	customers := make([]customer, customerCount)
	for i, number := range random.Perm(customerCount) {
		customers[i] = customer{fmt.Sprintf("C-%06d", number), random.Intn(regions)}
	}
	orders := make([]order, orderCount)
	for i := range orders {
		orders[i] = order{customers[random.Intn(customerCount)].id, 100 + random.Intn(9000)}
	}
	return customers, orders
}

func withShipping(cents, region int) int {
	if cents >= 5000 {
		return cents
	}
	return cents + 300 + 50*region
}

func salesByRegion(customers []customer, orders []order) (sales [regions]int) {
	for _, o := range orders {
		for _, c := range customers { // guilty
			if c.id == o.customerID { // guilty
				sales[c.region] += withShipping(o.cents, c.region)
				break
			}
		}
	}
	return sales
}

func salesByRegionMended(customers []customer, orders []order) (sales [regions]int) {
	regionOf := make(map[string]int, len(customers))
	for _, c := range customers {
		regionOf[c.id] = c.region
	}
	for _, o := range orders {
		region := regionOf[o.customerID]
		sales[region] += withShipping(o.cents, region)
	}
	return sales
}

func main() {
	job, repeats := salesByRegion, 1
	if len(os.Args) > 1 && os.Args[1] == "mended" {
		job, repeats = salesByRegionMended, 110
	}
	customers, orders := makeBooks(4000, 200000)
	var sales [regions]int
	for r := 0; r < repeats; r++ {
		sales = job(customers, orders)
	}
	fmt.Println(sales)
}
