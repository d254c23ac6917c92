// run: no
// front-ir-not: mul_add
double across_statements(double a, double b, double c)
{
    double product = a * b;
    return product + c;
}

double forbidden(double a, double b, double c)
{
#pragma STDC FP_CONTRACT OFF
    return a * b + c;
}
