/* Writes single bytes around and inside a range that is neither aligned nor one register wide. */
_Alignas(16) volatile char bytes[32];

int main(void)
{
    bytes[2] = 1;
    bytes[3] = 1; /* first inside */
    bytes[16] = 1;
    bytes[17] = 1; /* last inside */
    bytes[18] = 1;
    return 0;
}
