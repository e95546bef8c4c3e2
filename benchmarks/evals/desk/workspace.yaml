description: The help desk of an imaginary company.
escalate_to: [slack:S0IT]
